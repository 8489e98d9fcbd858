variable "subnet" {
  type = string
}

variable "key" {
  type      = string
  sensitive = true
}

resource "terraform_data" "cluster" {
  input = { subnet = var.subnet, key = var.key }
}

output "address" {
  value = "db.internal:5432"
}

output "login" {
  value     = "shop:${var.key}"
  sensitive = true
}
