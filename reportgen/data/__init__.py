"""Any source to one clean, typed table, with an account of every row dropped."""
