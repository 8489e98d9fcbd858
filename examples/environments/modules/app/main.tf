variable "name" {
  type = string
}

variable "subnet" {
  type = string
}

variable "database" {
  type = string
}

variable "replicas" {
  type = number
}

resource "terraform_data" "server" {
  count            = var.replicas
  input            = var.database
  triggers_replace = var.subnet
}

output "url" {
  value = "https://${var.name}.example.com/?replicas=${var.replicas}"
}
