"""What decision and confidence estimators share."""
