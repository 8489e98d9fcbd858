variable "url" {
  type = string
}

resource "terraform_data" "check" {
  input = var.url
}
