"""The ways in which hypotheses are fitted. A family is a subclass of one of them."""
