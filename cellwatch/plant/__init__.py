"""What a potline is made of: indicators, states, ranges, periods and life stages. No I/O."""
