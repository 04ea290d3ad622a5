big = LOAD '$data/big.tsv' AS (d:bigdecimal, i:biginteger);
others = LOAD '$data/big.tsv' AS (d:bigdecimal, i:biginteger);
groups = FOREACH (GROUP big BY d) GENERATE group, COUNT_STAR(big);
STORE groups INTO '$out/groups';
pairs = JOIN big BY d, others BY d;
STORE pairs INTO '$out/pairs';
