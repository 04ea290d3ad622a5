numbers = LOAD '$data/numbers.txt' AS (x);
others = LOAD '$data/numbers.txt' AS (y);
less = FILTER (CROSS numbers, (FILTER others BY y == '3.9')) BY x < y;
STORE less INTO '$out/less';
sorted = ORDER numbers BY x;
STORE sorted INTO '$out/sorted';
