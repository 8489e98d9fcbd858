variable "subnet" {
  type = string
}

variable "size" {
  type = string
}

resource "terraform_data" "server" {
  input            = var.size
  triggers_replace = var.subnet
}

output "address" {
  value = "db-${var.size}.${var.subnet}"
}
