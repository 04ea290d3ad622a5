big = LOAD '$data/big.tsv' AS (d:bigdecimal, i:biginteger);
whole = FOREACH (GROUP big ALL) GENERATE SUM(big.d), AVG(big.d), MIN(big.d), MAX(big.d), SUM(big.i), AVG(big.i), MIN(big.i), MAX(big.i);
STORE whole INTO '$out/whole';
each = FOREACH (GROUP big BY i) GENERATE group, SUM(big.d), AVG(big.d), MIN(big.d), MAX(big.d), big;
STORE each INTO '$out/each';
