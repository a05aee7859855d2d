"""Pictures of dressed people: their colours, the light, the camera and what hides them."""
