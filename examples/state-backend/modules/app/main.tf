variable "subnet" {
  type    = string
  default = "none"
}

resource "terraform_data" "server" {
  input = var.subnet
}

output "subnet" {
  value = terraform_data.server.output
}
