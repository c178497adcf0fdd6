"""How the steps of a method are found, called and chained."""
