-- Gives a row if a step of scan_forward.sql, or with $5 of scan_backward.sql, would take the contents
-- of a row with more than $6 bytes. The other parameters are theirs.
WITH ahead AS (
    SELECT last_zxid, bytes, total_bytes FROM log WHERE $5::bigint = 0 AND last_zxid > $1::bigint
    ORDER BY last_zxid LIMIT 2048),
behind AS (
    SELECT last_zxid, bytes, total_bytes FROM log
    WHERE $5 <> 0 AND last_zxid <= (SELECT min(last_zxid) FROM log WHERE last_zxid >= $2::bigint)
    ORDER BY last_zxid DESC LIMIT 2048),
step AS (
    SELECT * FROM ahead WHERE total_bytes - 4194304 < (SELECT min(total_bytes) FROM ahead)
    UNION ALL
    SELECT * FROM behind WHERE total_bytes + 4194304 > (SELECT max(total_bytes) FROM behind))
SELECT FROM step, LATERAL (
    SELECT FROM log WHERE last_zxid = step.last_zxid AND first_zxid <= $2
      AND ($4::text = '' OR $3::text = ANY (paths)
           OR ($4 <> $3 AND EXISTS (SELECT FROM unnest(paths) AS p WHERE starts_with(p, $4))))
    OFFSET 0) AS touching
WHERE step.bytes > $6::bigint
LIMIT 1
