-- Writes an account's balance whenever it changes, from a topic of transfers between accounts.
SET batch.interval '1s';
transfers = LOAD 'transfers' USING KafkaLoader('format=json', 'time=at')
            AS (payer:chararray, payee:chararray, at:long, cents:long);
debits  = FOREACH transfers GENERATE payer AS account, -cents AS cents;
credits = FOREACH transfers GENERATE payee AS account, cents;
entries = UNION debits, credits;
STORE entries INTO 'ledger' USING WindowStore();

-- Only a sum reads the range, so the job keeps a number for each account and none of the entries.
ledger   = LOAD 'ledger,*,0' USING WindowStore();
balances = FOREACH (GROUP ledger BY account) GENERATE group AS account, SUM(ledger.cents) AS cents;
STORE balances INTO 'balances' USING KafkaStorage('format=json', 'emit=changes', 'key=account');
