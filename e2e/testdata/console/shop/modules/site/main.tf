variable "outside" {
  type = string
}

variable "subnet" {
  type = string
}

data "local_file" "source" {
  filename = "${path.module}/main.tf"
}

resource "local_file" "page" {
  filename = "${var.outside}/index.html"
  content  = "served from ${var.subnet}"
}
