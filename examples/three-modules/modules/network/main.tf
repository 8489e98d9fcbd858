variable "env" {
  type = string
}

resource "terraform_data" "subnet" {
  triggers_replace = var.env
}

output "subnet_id" {
  value = "subnet-${substr(terraform_data.subnet.id, 0, 8)}"
}
