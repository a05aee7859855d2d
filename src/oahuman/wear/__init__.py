"""What several stages know of clothes: the body map, where garments go, colours and folds."""
