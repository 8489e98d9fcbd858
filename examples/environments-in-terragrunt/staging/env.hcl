inputs = { size = "medium" }
