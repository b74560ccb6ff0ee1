"""The exact methods: approximations, reducts and bireducts, counted on every row of the table."""
