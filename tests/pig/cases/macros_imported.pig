SET pig.import.search.path '/nowhere,$data';
IMPORT 'library.macro';
IMPORT 'library.macro';
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
a = oldest(people);
STORE a INTO '$out/a';
b = FOREACH people GENERATE name, 1;
STORE b INTO '$out/b';
