people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
sorted_up = ORDER (FOREACH people GENERATE score) BY score;
STORE sorted_up INTO '$out/sorted_up';
sorted_down = ORDER (FOREACH people GENERATE score) BY score DESC;
STORE sorted_down INTO '$out/sorted_down';
sorted_first = LIMIT sorted_up 2;
STORE sorted_first INTO '$out/sorted_first';
any_three = FOREACH (GROUP (LIMIT people 3) ALL) GENERATE COUNT_STAR($1);
STORE any_three INTO '$out/any_three';
