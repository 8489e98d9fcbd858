variable "env" {
  type = string
}

resource "terraform_data" "zone" {
  input = "${var.env}.test"
}

output "hosts" {
  value = {
    for host, number in { www = 10, api = 20, mail = 30 } :
    host => { name = "${host}.${terraform_data.zone.output}", address = cidrhost("10.0.0.0/24", number) }
  }
}
