variable "hosts" {
  type = list(string)
}

resource "terraform_data" "certificate" {
  input = join(" ", var.hosts)
}

output "summary" {
  value = terraform_data.certificate.output
}
