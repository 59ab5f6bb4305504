"""What only training needs: from ratings to the parts of a model."""
