"""The things that context decides: pronouns on the field's test sets, the form of address, and repeated terms."""
