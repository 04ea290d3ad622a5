-- Sort whole rows by one field.
views = LOAD '$data/page_views'
    AS (user, action, timespent, query_term, ip_addr, timestamp, revenue, page_info, page_links);
result = ORDER views BY query_term;
STORE result INTO '$out/result';
