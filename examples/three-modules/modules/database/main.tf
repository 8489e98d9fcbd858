variable "subnet" {
  type = string
}

resource "terraform_data" "server" {
  triggers_replace = var.subnet
}

output "address" {
  value = "db-${substr(terraform_data.server.id, 0, 8)}.internal"
}
