"""What every run shares, whatever its inputs: the folder, the check-up of the model, and the live attack."""
