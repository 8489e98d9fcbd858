variable "name" {
  type = string
}

variable "owner" {
  type = string
}

resource "postgresql_database" "main" {
  name  = var.name
  owner = var.owner
}

output "name" {
  value = postgresql_database.main.name
}
