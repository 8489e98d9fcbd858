variable "name" {
  type = string
}

resource "terraform_data" "subnet" {
  input = "subnet-${var.name}"
}

output "subnet" {
  value = terraform_data.subnet.input
}
