"""The mixed model for repeated measures: a regression at each visit, with correlated errors."""
