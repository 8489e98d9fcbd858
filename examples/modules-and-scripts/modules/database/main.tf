variable "engine" {
  type = string
}

resource "terraform_data" "server" {
  input = var.engine
}

output "url" {
  value = "${terraform_data.server.output}://db.internal"
}
