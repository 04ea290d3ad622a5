-- Alerts when a card pays too often or too much in ten minutes, and then not again for an hour.
%default max_payments 5
%default max_amount   1000

SET batch.interval '10s';
payments = LOAD 'payments' USING KafkaLoader('format=json', 'time=at')
           AS (card:chararray, at:long, amount:long);
STORE payments INTO 'paid' USING WindowStore();

paid   = LOAD 'paid,-10m,0' USING WindowStore();
totals = FOREACH (GROUP paid BY card) GENERATE group AS card, COUNT(paid) AS n, SUM(paid.amount) AS total;
active = DISTINCT (FOREACH payments GENERATE card);
fast   = FOREACH (FILTER (JOIN active BY card, totals BY card) BY n > $max_payments OR total > $max_amount)
         GENERATE active::card AS card, n, total;

-- The cool-down is a table of the cards alerted on, whose rows expire.
cooling = LOAD 'alerted' USING StateStore() AS (card:chararray);
alerts  = FOREACH (FILTER (JOIN fast BY card LEFT OUTER, cooling BY card) BY cooling::card IS NULL)
          GENERATE fast::card AS card, n, total;
STORE alerts INTO 'alerted' USING StateStore('key=card', 'ttl=1h');
STORE alerts INTO 'alerts'  USING KafkaStorage('format=json', 'key=card');
