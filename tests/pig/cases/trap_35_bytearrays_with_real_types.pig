people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
maps = FOREACH people GENERATE TOMAP('i', age, 'd', score, 's', name, 'l', 9007199254740993L, 'n', '3.9', 'b', TOBAG(age), 't', TOTUPLE(age, name), 'm', TOMAP('k', age), 'bd', 1.50BD, 'f', 0.1F, 'y', true) AS m;
numbers = FOREACH maps GENERATE (double)m#'i', (int)m#'d', (long)m#'l', (chararray)m#'d', (double)m#'n', (bigdecimal)m#'bd', (int)m#'bd', (double)m#'f', (int)m#'y', (boolean)m#'i', m#'i' + 1;
STORE numbers INTO '$out/numbers';
structures = FOREACH maps GENERATE m#'b', m#'t', m#'m'#'k', (tuple(int,chararray))m#'t', (bag{tuple(int)})m#'b';
STORE structures INTO '$out/structures';
