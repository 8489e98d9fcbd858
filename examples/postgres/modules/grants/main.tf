variable "database" {
  type = string
}

variable "reader" {
  type = string
}

resource "postgresql_grant" "connect" {
  database    = var.database
  role        = var.reader
  object_type = "database"
  privileges  = ["CONNECT"]
}
