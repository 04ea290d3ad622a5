numbers = LOAD '$data/numbers.txt' AS (x);
a = FOREACH numbers GENERATE x, x + 1, x + 1L, x + 1.0, x + 1.0F, x + x, -x, x % 5, (x > 3 ? 1 : 0);
STORE a INTO '$out/a';
