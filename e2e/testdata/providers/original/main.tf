# The states beside this file were written for it by scottwinkler/shell 1.7.10 under
# Terraform 1.15.5: created.json by one apply, and refreshed.json by a second.
terraform {
  required_providers {
    shell = { source = "scottwinkler/shell", version = "1.7.10" }
  }
}

provider "shell" {
  environment           = { REGION = "north" }
  sensitive_environment = { TOKEN = "not-a-secret" }
}

locals {
  result = <<-EOT
    cat <<END
    {"text": "x <&> é", "yes": true, "none": null, "long": 12345678901234567890, "round": 1.50,
     "power": 1e3, "small": -1E-7, "zero": -0, "region": "$REGION", "list": [1,
        "a"], "map": {"a": {"b":1}}}
    END
  EOT
}

resource "shell_script" "bare" {
  lifecycle_commands {
    create = "echo '{\"a\": 1}'"
    delete = "true"
  }
}

resource "shell_script" "silent" {
  lifecycle_commands {
    create = "true"
    delete = "true"
  }
}

resource "shell_script" "no_update" {
  lifecycle_commands {
    create = "true"
    read   = local.result
    delete = "true"
  }
}

resource "shell_script" "full" {
  lifecycle_commands {
    create = local.result
    read   = local.result
    update = "false"
    delete = "true"
  }
  environment           = { NAME = "full", SIZE = 5, BLANK = "" }
  sensitive_environment = { KEY = "not-a-key" }
  interpreter           = ["/bin/sh", "-ec"]
  working_directory     = "/"
  triggers              = { version = 2 }
}

resource "shell_script" "empty" {
  lifecycle_commands {
    create = "echo {}"
    read   = "echo {}"
    update = ""
    delete = "true"
  }
  environment           = {}
  sensitive_environment = {}
  interpreter           = []
  triggers              = {}
}

resource "shell_script" "nulls" {
  lifecycle_commands {
    create = "echo {}"
    read   = "echo {}"
    delete = "true"
  }
  environment = { SET = "x", UNSET = null }
  triggers    = { unset = null }
}

data "shell_script" "facts" {
  lifecycle_commands {
    read = local.result
  }
}

output "facts" {
  value = data.shell_script.facts.output
}
