inputs = { size = "large", replicas = 3 }
