"""What every topic shares, one module for each job."""
