older = FILTER people BY age >= $least;
