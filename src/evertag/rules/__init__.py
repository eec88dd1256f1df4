"""What is said of a type outright: terms, patterns, and the strings that it never is."""
