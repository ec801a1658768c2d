"""How other libraries see an `Array`, and how code written for them finds a namespace."""
