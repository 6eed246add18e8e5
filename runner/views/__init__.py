"""What people see: the terminal, reports and the review pages."""
