variable "database" {
  type = string
}

variable "replicas" {
  type = number
}

resource "terraform_data" "server" {
  count = var.replicas
  input = { name = "web-${count.index}", database = var.database }
}

output "servers" {
  value = [for server in terraform_data.server : server.input.name]
}
