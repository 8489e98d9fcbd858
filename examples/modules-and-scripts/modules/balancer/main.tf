variable "workers" {
  type = list(string)
}

resource "terraform_data" "pool" {
  input = sort(var.workers)
}

output "workers" {
  value = terraform_data.pool.output
}
