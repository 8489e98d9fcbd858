variable "prefix" {
  type = string
}

resource "postgresql_role" "owner" {
  name = "${var.prefix}_owner"
}

resource "random_password" "reader" {
  length  = 24
  special = false
}

resource "postgresql_role" "reader" {
  name             = "${var.prefix}_reader"
  login            = true
  password         = random_password.reader.result
  connection_limit = 5
}

output "owner" {
  value = postgresql_role.owner.name
}

output "reader" {
  value = postgresql_role.reader.name
}

output "reader_password" {
  value     = random_password.reader.result
  sensitive = true
}
