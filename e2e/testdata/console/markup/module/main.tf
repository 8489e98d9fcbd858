variable "text" {
  type = string
}

resource "terraform_data" "it" {
  for_each = toset([var.text])
  input    = { (var.text) = var.text }
}

output "text" {
  value = var.text
}
