"""Networks with a centre at every site."""
