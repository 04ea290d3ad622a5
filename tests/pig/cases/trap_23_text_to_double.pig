reals = LOAD '$data/reals.txt' AS (x);
a = FOREACH reals GENERATE x, (double)x AS d, (double)(chararray)x AS e, (float)(chararray)x AS f, (int)x AS i, (long)x AS l;
STORE a INTO '$out/a';
