-- The titles of products with a stock over 10.
SELECT title FORM products WHERE stock > 10;
