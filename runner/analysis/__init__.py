"""What rows mean. Pure: values in, values out."""
