a = LOAD '$data/files/access.log' USING org.apache.pig.piggybank.storage.MyRegExLoader('(GET)|(POST)');
STORE a INTO '$out/a';
