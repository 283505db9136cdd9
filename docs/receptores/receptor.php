<?php
// Receptor de webhooks da INFI em PHP 8, com pdo_sqlite. Em produção, deixe o banco fora da pasta pública.
//   INFI_SECRETS=whsec_... php -S 127.0.0.1:8000 receptor.php
declare(strict_types=1);

const TOLERANCIA = 5 * 60;
const MEMORIA = 90 * 24 * 60 * 60; // um reenvio pode vir até 60 dias depois

function autentico(string $timestamp, string $assinatura, string $corpo): bool
{
    if (abs(time() - (int) $timestamp) > TOLERANCIA) {
        return false;
    }
    // Dois segredos, durante uma rotação.
    foreach (array_filter(explode(',', (string) getenv('INFI_SECRETS'))) as $segredo) {
        if (hash_equals('sha256=' . hash_hmac('sha256', "$timestamp.$corpo", $segredo), $assinatura)) {
            return true;
        }
    }
    return false;
}

/** @param array<string, mixed> $evento */
function processar(array $evento): void
{
    $banco = new PDO('sqlite:' . (getenv('BANCO') ?: 'loja.db'));
    $banco->exec('
        CREATE TABLE IF NOT EXISTS eventos (event_id TEXT PRIMARY KEY, recebido_em INTEGER NOT NULL);
        CREATE INDEX IF NOT EXISTS eventos_por_idade ON eventos (recebido_em);
        CREATE TABLE IF NOT EXISTS pagamentos (transaction_id TEXT PRIMARY KEY, liquido INTEGER NOT NULL);');
    // O eventId e o efeito entram na mesma transação: ou ficam os dois, ou nenhum.
    $banco->beginTransaction();
    $banco->prepare('DELETE FROM eventos WHERE recebido_em < ?')->execute([time() - MEMORIA]);
    $registro = $banco->prepare('INSERT OR IGNORE INTO eventos VALUES (?, ?)');
    $registro->execute([$evento['eventId'], time()]);
    if ($registro->rowCount() === 1 && $evento['event'] === 'transaction.paid') {
        // Libere o pedido aqui.
        $banco->prepare('INSERT INTO pagamentos VALUES (?, ?) ON CONFLICT DO NOTHING')
            ->execute([$evento['transactionId'], $evento['netCents']]);
    }
    $banco->commit();
}

$corpo = (string) file_get_contents('php://input');
if (!autentico($_SERVER['HTTP_X_INFI_TIMESTAMP'] ?? '', $_SERVER['HTTP_X_INFI_SIGNATURE'] ?? '', $corpo)) {
    http_response_code(401);
    exit;
}
try {
    processar(json_decode($corpo, true, flags: JSON_THROW_ON_ERROR));
} catch (Throwable $erro) {
    error_log((string) $erro);
    http_response_code(500); // a INFI tenta de novo
}
